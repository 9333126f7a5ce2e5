# Merges an export of AWS SCT's, and loads each table with one COPY.
name: sct-to-redshift
source: s3://${BUCKET}/april/
destination: s3://${BUCKET}/merged/
tables:
  april:
    verb: manifest
    iam-role: default
    execute: ${REDSHIFT}  # redshift://etl@cluster/dw
    mode: replace
