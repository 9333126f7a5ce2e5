# Every table of dbo, as escaped gzip parts, each checked against its source.
name: export-to-s3
source: ${SOURCE}  # mssql://etl@db1/sales_snapshot
destination: s3://${BUCKET}/{schema}/{table}/
include: [dbo.*]
exclude: [dbo.tmp_*]
parallel: 8
memory: 1GiB
defaults:
  out-format: escaped
  split-rows: 10M
  verify: true
