# Sends each record to its region's table, which gains columns as the records do.
name: drifting-records
source: ${EVENTS}  # events/*.jsonl.gz
destination: ${DESTINATION}  # mssql://etl@db2/dw
tables:
  events:
    into: events_{region}
    mode: append
    drift: true
