// Prints the rows of a query as JSON, read by tedious. Its one argument is JSON: { sql, ...a tedious config }.
import { Buffer } from "node:buffer";
import process from "node:process";
import { Connection, Request } from "tedious";

const { sql, ...config } = JSON.parse(process.argv[2]);

function plain(value) {
  if (Buffer.isBuffer(value)) return value.toString("hex");
  if (value instanceof Date) return { utc: value.toISOString(), below_ms: value.nanosecondsDelta ?? 0 };
  return value;
}

const connection = new Connection(config);
connection.connect((refusal) => {
  if (refusal) throw refusal;
  const rows = [];
  const request = new Request(sql, (failure) => {
    if (failure) throw failure;
    process.stdout.write(JSON.stringify(rows));
    connection.close();
  });
  request.on("row", (columns) => rows.push(columns.map((column) => plain(column.value))));
  connection.execSqlBatch(request);
});
