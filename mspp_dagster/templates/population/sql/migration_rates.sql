-- Per 1,000 people, at an annual rate.
SELECT region,
       round(4000 * (SELECT count(*) FROM migrations WHERE destination = region) / population, 2) AS arrivals,
       round(4000 * (SELECT count(*) FROM migrations WHERE origin = region) / population, 2) AS departures
FROM balance
ORDER BY region
