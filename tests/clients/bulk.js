// Bulk loads one column into each of some tables, with tedious. Its argument is a tedious config as JSON, and
// standard input has the loads: [{ table, type, options, values }].
import { Buffer } from "node:buffer";
import process from "node:process";
import { text } from "node:stream/consumers";
import { Connection, TYPES } from "tedious";

const config = JSON.parse(process.argv[2]);
const loads = JSON.parse(await text(process.stdin));

function value(given) {
  if (given === null || typeof given !== "object") return given;
  if ("hex" in given) return Buffer.from(given.hex, "hex");
  return Object.assign(new Date(given.utc), { nanosecondDelta: given.below_ms });
}

const connection = new Connection(config);
await new Promise((resolve, reject) => connection.connect((refusal) => (refusal ? reject(refusal) : resolve())));
for (const { table, type, options, values } of loads) {
  await new Promise((resolve, reject) => {
    const hints = { keepNulls: true, checkConstraints: true, lockTable: true };
    const load = connection.newBulkLoad(table, hints, (failure) => (failure ? reject(failure) : resolve()));
    load.addColumn("v", TYPES[type], { nullable: true, ...options, length: options.length ?? Infinity });
    connection.execBulkLoad(
      load,
      values.map((given) => [value(given)]),
    );
  });
}
connection.close();
