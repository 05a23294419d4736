import { readFileSync } from "node:fs";
import { verify } from "./verify.mjs";

const seen = new Set();
const firstUse = (nonce) => !seen.has(nonce) && Boolean(seen.add(nonce));
const cases = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(cases.map((c) => verify(c.Secret, c.Connector, (name) => c.Headers[name], Buffer.from(c.Body), firstUse))));
