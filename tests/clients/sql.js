// Runs each line of standard input, a JSON string, as a batch, and prints its rows as a line of JSON.
// Its one argument is a tedious config as JSON.
import { Buffer } from "node:buffer";
import process from "node:process";
import { createInterface } from "node:readline";
import { Connection, Request } from "tedious";

function plain(value) {
  if (Buffer.isBuffer(value)) return value.toString("hex");
  if (value instanceof Date) return { utc: value.toISOString(), below_ms: value.nanosecondsDelta ?? 0 };
  return value;
}

const connection = new Connection(JSON.parse(process.argv[2]));
await new Promise((resolve, reject) => connection.connect((refusal) => (refusal ? reject(refusal) : resolve())));
for await (const line of createInterface({ input: process.stdin })) {
  const answer = await new Promise((resolve) => {
    const rows = [];
    const request = new Request(JSON.parse(line), (failure) => resolve(failure ? { error: String(failure.errors ?? failure) } : { rows }));
    request.on("row", (columns) => rows.push(columns.map((column) => plain(column.value))));
    connection.execSqlBatch(request);
  });
  process.stdout.write(JSON.stringify(answer) + "\n");
}
connection.close();
