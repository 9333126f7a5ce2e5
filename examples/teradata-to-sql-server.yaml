# The folder SCHEMAS has each table's SHOW TABLE output, as TABLE.sql.
name: teradata-to-sql-server
source: ${SOURCE}  # teradata://me@td/dw
destination: ${DESTINATION}  # mssql://etl@db2/dw
defaults:
  schema: ${SCHEMAS}/{table}.sql
  mode: replace
tables: [dw.stock]
