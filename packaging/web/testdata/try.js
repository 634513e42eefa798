// Runs one call through each of some gates, and prints what came of it.
import { DeniedError, Gate } from "@chit/chit";

for (const options of JSON.parse(process.argv[2])) {
  let ran = false;
  const error = await new Gate(options).run({ tool: "search" }, () => { ran = true; }).then(() => null, (thrown) => thrown);
  if (error === null ? !ran : ran || !(error instanceof DeniedError)) throw error;
  console.log(ran ? "ran" : "denied");
}
