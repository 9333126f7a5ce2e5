# Latin-1 exports become UTF-8, with a script that loads each folder as a table.
name: recode-for-polybase
source: az://${CONTAINER}/raw/
destination: az://${CONTAINER}/utf8/
tables:
  exports:
    verb: recode
    in-encoding: iso-8859-1
    for: polybase
    into: stage.{table}
