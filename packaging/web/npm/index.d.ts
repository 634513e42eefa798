/** A file's content, as it was received. */
export type Content = string | Uint8Array;

/** One file of a folder. Its path is relative, with slashes. */
export interface EvidenceFile {
  path: string;
  content: Content;
}

/** The flags of `chit verify`. One that is unknown, empty or undefined is an error, since it would drop a check. */
export interface VerifyOptions {
  /** Trusted keys, each `KEY` or `ID=KEY`, as hex or did:key. The signer must be among them. */
  keys?: readonly string[];
  /** More of them, in PEM or JWKS files. */
  keyFiles?: readonly Content[];
  /** The id that must have signed; for a log, its owner. */
  signer?: string;
  identities?: readonly Content[];
  guardians?: readonly string[];
  /** The type that each artifact must have. */
  expect?: string;
  /** The time of checking; now by default. */
  at?: Date;
  strict?: boolean;
  expectVerdict?: "approved" | "denied";
  grant?: Content;
  revocations?: readonly Content[];
  subjects?: readonly Content[];
  audience?: string;
  head?: string;
  checkpoint?: Content;
  /** Each of these must have cosigned a log. */
  witnesses?: readonly string[];
  fleet?: string;
}

export interface Problem {
  code: string;
  message: string;
  path?: string;
  hint?: string;
}

/** One line of `chit verify --json`. Its text is other people's: escape it before you show it. */
export interface Result {
  source?: string;
  line?: number;
  element?: number;
  type: string;
  status: "verified" | "unproven" | "invalid";
  /** True for unproven too. Test `status` to rely on an artifact. */
  valid: boolean;
  signer?: string;
  signer_id?: string;
  errors?: Problem[];
  unproven?: Problem[];
  /** What it states, in prose. An invalid artifact has none. */
  facts?: { label: string; text: string }[];
  /** What even a verified artifact leaves open. */
  not_checked?: string[];
  entries?: number;
  head?: string;
  broken_at?: number;
  [member: string]: unknown;
}

/** As the exit statuses 0, 3, 1 and 2. An unjudged input could not be read or recognised. */
export type Status = "verified" | "unproven" | "invalid" | "unjudged";

export interface Verification {
  /** The worst of the results. Rely only on `verified`. */
  status: Status;
  counts: Record<Status, number>;
  /** The files in folders that were not artifacts. */
  skipped: number;
  results: Result[];
}

/** Checks evidence offline, as `chit verify` does. It rejects only for bad options or input over 512 MiB. */
export function verify(evidence: Content | readonly EvidenceFile[], options?: VerifyOptions): Promise<Verification>;

export type Band = "R0_READ" | "R1_DRAFT" | "R2_WRITE" | "R3_EXECUTE" | "R4_MONEY";

/** The model chooses `tool` and `args`. The rest must come from the program around it. */
export interface Request<Args extends object = object> {
  tool: string;
  /** Plain JSON. */
  args?: Args;
  id?: string;
  session?: string;
  floor?: Band;
  dir?: string;
  project?: string;
  protect?: readonly string[];
}

export interface Answer {
  /** Act only on `allow`. */
  decision: "allow" | "ask" | "deny";
  /** It is `client_error` if the gate gave no answer. There is then no `risk` or `index`. */
  reason: string;
  message?: string;
  risk?: Band;
  /** Of the log's entry. */
  index?: number;
  id?: string;
  approval?: string;
  grant?: string;
  would?: "ask" | "deny";
  [member: string]: unknown;
}

/** What came of an allowed call, which it names by `index` or `id`. */
export interface Outcome {
  index?: number;
  id?: string;
  status?: "completed" | "failed" | "denied";
  result?: unknown;
}

export interface GateOptions {
  /** A socket's path, `127.0.0.1:PORT` or `https://HOST:PORT`. */
  address: string;
  /** The text of the file that `chit daemon token` wrote. */
  token: string;
  /** For an https address, certificates in PEM to trust in place of Node's authorities. */
  ca?: Content;
  /** Milliseconds for one request; 30,000 by default. */
  timeout?: number;
}

export interface RunOptions {
  /** Whether to wait for an approval; true by default. */
  wait?: boolean;
  /** Ends the wait. */
  signal?: AbortSignal;
  /** Called before waiting, with the approval's id in the answer. */
  onAsk?: (answer: Answer) => void | Promise<void>;
}

/** A client of `chit daemon`. It sends its token only on a connection where the daemon has proved itself. */
export class Gate {
  constructor(options: GateOptions);
  /**
   * Decides, waits, runs the tool on a copy of the arguments that were decided, screens its result and records it.
   * Throws DeniedError if the tool did not run, the tool's own error, or UnrecordedError.
   */
  run<Args extends object, T>(
    request: Request<Args>,
    tool: (args: Args) => T | Promise<T>,
    options?: RunOptions,
  ): Promise<{ result: T; answer: Answer; receipt: string }>;
  /** Never rejects: any error or strange reply is a denial. */
  decide(request: Request): Promise<Answer>;
  /** Waits out an `ask`, and has the request decided again. If the signal comes first, it gives the same answer back. */
  wait(request: Request, answer: Answer, options?: { signal?: AbortSignal }): Promise<Answer>;
  /** Takes out of a result what a search or git has shown of denied files. */
  screen<T>(request: Request, result: T): Promise<T>;
  /** Gives the signed receipt, as JSON that `verify` checks. */
  record(outcome: Outcome): Promise<string>;
}

/** The tool did not run. */
export class DeniedError extends Error {
  private constructor();
  readonly answer: Answer;
}

/** The tool ran, so do not retry it. Its result is withheld, since it could not be screened or recorded. */
export class UnrecordedError extends Error {
  private constructor();
  readonly answer: Answer;
}
