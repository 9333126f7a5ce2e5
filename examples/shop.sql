-- A sample table, with the values that shell pipelines get wrong: NULL beside '', quotes and line breaks.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, ordered_on TEXT, total REAL, note TEXT);

WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 100000)
INSERT INTO orders
SELECT
  n,
  'customer ' || (n * 7919 % 1000),
  date('2024-01-01', (n % 366) || ' days'),
  n * 3571 % 100000 / 100.0,
  CASE n % 5 WHEN 2 THEN '' WHEN 3 THEN '5" nails, à la carte' WHEN 4 THEN 'two' || char(10) || 'lines' END
FROM counter;
