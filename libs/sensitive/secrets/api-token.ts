import { endOf, startsWord, type Detector, type Report } from '../detector.js';
import { isPlaceholder } from './values.js';

const ALPHANUMERIC = /[A-Za-z\d]*/y;
const URL_SAFE = /[\w-]*/y;
const BASE64 = /[A-Za-z\d+/]*={0,2}/y;
const HEX = /[\da-f]*/y;
/** Parts with dots between them. A full stop after the token is no part of it. */
const DOTTED = /[\w-]*(?:\.[\w-]+){0,6}/y;

/** A token's prefix, the characters after it, and the fewest of them. */
type Format = [prefix: RegExp, body: RegExp, length: number];

const FORMATS: Record<string, Format> = {
  mcpPdp: [/pdp_/, /(?=[\w-]{0,42}[A-Z])[\w-]*/y, 43],
  aws: [/A[KSB]IA/, /[A-Z\d]{16}(?![A-Za-z\d])/y, 16],
  awsBedrock: [/ABSK/, BASE64, 100],
  gitHub: [/gh[pousr]_/, /\w*/y, 30],
  gitHubFineGrained: [/github_pat_/, /\w*/y, 40],
  gitLab: [/gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|agent)-/, DOTTED, 20],
  slack: [/xox[abceoprs]-|xapp-/, URL_SAFE, 16],
  slackWebhook: [/hooks\.slack\.com\/(?:services|workflows|triggers)\//, /[A-Za-z\d/]*/y, 32],
  discordWebhook: [/discord(?:app)?\.com\/api\/webhooks\//, /\d{17,20}\/[\w-]*/y, 78],
  stripe: [/[sr]k_(?:live|test|prod)_/, ALPHANUMERIC, 16],
  webhookSigning: [/whsec_/, BASE64, 24],
  google: [/AIza/, URL_SAFE, 35],
  googleOAuth: [/GOCSPX-|ya29\./, DOTTED, 24],
  openAiAndAnthropic: [/sk-(?:proj|svcacct|admin|ant|or)-/, URL_SAFE, 32],
  openAiLegacy: [/sk-/, ALPHANUMERIC, 32],
  groqAndOthers: [/gsk_|xai-|pplx-|r8_/, ALPHANUMERIC, 37],
  huggingFace: [/hf_/, ALPHANUMERIC, 30],
  npm: [/npm_/, ALPHANUMERIC, 36],
  pyPi: [/pypi-/, /AgE[\w-]*/y, 50],
  rubyGems: [/rubygems_/, HEX, 48],
  dockerHub: [/dckr_[po]at_/, URL_SAFE, 24],
  sendGrid: [/SG\./, /[\w-]{16,32}\.[\w-]*/y, 50],
  twilio: [/SK/, HEX, 32],
  shopify: [/shp(?:at|ca|pa|ss)_/, ALPHANUMERIC, 32],
  square: [/sq0(?:atp|csp)-/, URL_SAFE, 22],
  digitalOcean: [/do[opr]_v1_/, HEX, 64],
  databricks: [/dapi/, HEX, 32],
  vault: [/hv[sbr]\./, URL_SAFE, 24],
  atlassian: [/ATATT3/, /[\w=-]*/y, 100],
  linear: [/lin_api_/, ALPHANUMERIC, 40],
  notion: [/ntn_/, ALPHANUMERIC, 40],
  postman: [/PMAK-/, URL_SAFE, 59],
  grafana: [/glsa_|glc_/, /[\w+/]*={0,2}/y, 32],
  sentry: [/sntry[su]_/, /[\w+/=]*/y, 60],
  supabase: [/sbp_|sb_secret_/, URL_SAFE, 30],
  tailscale: [/tskey-/, URL_SAFE, 24],
  onePassword: [/ops_/, /eyJ[\w+/-]*={0,2}/y, 100],
  age: [/AGE-SECRET-KEY-1/, ALPHANUMERIC, 58],
};
const formatsByPrefix = new Map<string, Format>();

const PREFIXES = Object.values(FORMATS).map(([{ source }]) => source);
const endsInPunctuation = (prefix: string): boolean => /[_./-]$/.test(prefix);

/** Looking for the punctuation that ends most prefixes is three times as fast as looking for their letters. */
export const API_TOKENS: Detector[] = [
  `[_./-](?<=(${PREFIXES.filter(endsInPunctuation).join('|')}))`,
  `(${PREFIXES.filter((prefix) => !endsInPunctuation(prefix)).join('|')})`,
].map((source) => ({ pattern: new RegExp(String.raw`${source}(?=[\w+/.=-]{16})`, 'g'), read }));

function read(text: string, match: RegExpExecArray, report: Report): number | undefined {
  const prefix = match[1]!;
  const bodyStart = match.index + match[0].length;
  const start = bodyStart - prefix.length;
  if (!startsWord(text, start)) return undefined;
  const [, body, length] = formatOf(prefix);
  // Only the start is judged, so that a prefix repeated many times isn't read to the end each time.
  const head = text.slice(bodyStart, bodyStart + length + 32);
  const headEnd = endOf(body, head, 0);
  if (headEnd < length || !looksIssued(head.slice(0, headEnd))) return undefined;
  const end = endOf(body, text, bodyStart);
  // A webhook's host stays, to show where a call goes.
  report(prefix.endsWith('/') ? bodyStart : start, end);
  return end;
}

function formatOf(prefix: string): Format {
  let format = formatsByPrefix.get(prefix);
  if (!format) {
    format = Object.values(FORMATS).find(([pattern]) => pattern.exec(prefix)?.[0] === prefix)!;
    formatsByPrefix.set(prefix, format);
  }
  return format;
}

/** A name in code, such as `hf_model_name`, has neither a capital nor a digit. */
function looksIssued(body: string): boolean {
  return /[A-Z\d]/.test(body) && !isPlaceholder(body);
}
