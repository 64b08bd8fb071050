// A JSON list of texts on standard input; the count of Harper's findings in each on standard output.
import { json } from "node:stream/consumers";
import { Dialect, LocalLinter } from "harper.js";
import { binary } from "harper.js/binary";

const linter = new LocalLinter({ binary, dialect: Dialect.American });
const counts = [];
for (const text of await json(process.stdin)) {
  const lints = await linter.lint(text, { language: "plaintext" });
  counts.push(lints.length);
  lints.forEach((lint) => lint.free());
}
console.log(JSON.stringify(counts));
