WITH events AS (
    SELECT region, 'birth' AS kind FROM births
    UNION ALL SELECT region, 'death' FROM deaths
    UNION ALL SELECT destination, 'arrival' FROM migrations
    UNION ALL SELECT origin, 'departure' FROM migrations
),
counts AS (
    SELECT region,
           previous.population AS opening,
           count(kind) FILTER (kind = 'birth') AS births,
           count(kind) FILTER (kind = 'death') AS deaths,
           count(kind) FILTER (kind = 'arrival') - count(kind) FILTER (kind = 'departure') AS net_migration
    FROM previous LEFT JOIN events USING (region)
    GROUP BY ALL
)
SELECT *, opening + births - deaths + net_migration AS population
FROM counts
ORDER BY region
