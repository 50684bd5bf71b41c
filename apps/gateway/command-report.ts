/** What a one-off command found. The CLI prints it. */
export interface CommandReport<Data> {
  ok: boolean;
  /** For `--json`. */
  data: Data;
  /** For people. They hold text from files and servers, which the printer must keep inert. */
  lines: string[];
}
