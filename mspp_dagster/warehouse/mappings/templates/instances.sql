SELECT instance, min(time) AS started, max(time) AS last_event, count(*) AS events,
       max(CASE WHEN lifecycle = 'instance_end' THEN 1 ELSE 0 END) = 1 AS closed
FROM progress GROUP BY instance
