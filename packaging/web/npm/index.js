export { verify } from "./verify.js";
export { DeniedError, Gate, UnrecordedError } from "./gate.js";
