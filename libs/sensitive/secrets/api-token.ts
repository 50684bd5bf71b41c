import { endOf, startsWord, type Detector } from '../detector.js';
import { isPlaceholder } from './values.js';

const ALPHANUMERIC = /[A-Za-z\d]*/y;
const URL_SAFE = /[\w-]*/y;
const BASE64 = /[A-Za-z\d+/]*={0,2}/y;
const HEX = /[\da-f]*/y;
/** Parts with dots between them. A full stop after the token is no part of it. */
const DOTTED = /[\w-]*(?:\.[\w-]+){0,6}/y;

/** Each token's prefix, the characters after it, and the fewest of them. */
const FORMATS: Record<string, [prefix: RegExp, body: RegExp, length: number]> = {
  mcpPdp: [/pdp_(?=[\w-]{43}(?![\w-]))/, URL_SAFE, 43],
  aws: [/A[KSB]IA(?=[A-Z\d]{16}(?![A-Za-z\d]))/, ALPHANUMERIC, 16],
  awsBedrock: [/ABSK/, BASE64, 100],
  gitHub: [/gh[pousr]_/, /\w*/y, 30],
  gitHubFineGrained: [/github_pat_/, /\w*/y, 40],
  gitLab: [/gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|agent)-/, DOTTED, 20],
  slack: [/xox[abceoprs]-|xapp-/, URL_SAFE, 16],
  slackWebhook: [/hooks\.slack\.com\/(?:services|workflows|triggers)\//, /[A-Za-z\d/]*/y, 32],
  discordWebhook: [/discord(?:app)?\.com\/api\/webhooks\/\d{17,20}\//, URL_SAFE, 60],
  stripe: [/[sr]k_(?:live|test|prod)_/, ALPHANUMERIC, 16],
  webhookSigning: [/whsec_/, BASE64, 24],
  google: [/AIza/, URL_SAFE, 35],
  googleOAuth: [/GOCSPX-|ya29\./, DOTTED, 24],
  openAiAndAnthropic: [/sk-(?:proj|svcacct|admin|ant|or)-/, URL_SAFE, 32],
  openAiLegacy: [/sk-/, ALPHANUMERIC, 32],
  groqAndOthers: [/gsk_|xai-|pplx-|r8_/, ALPHANUMERIC, 37],
  huggingFace: [/hf_/, ALPHANUMERIC, 30],
  npm: [/npm_/, ALPHANUMERIC, 36],
  pyPi: [/pypi-AgE/, URL_SAFE, 50],
  rubyGems: [/rubygems_/, HEX, 48],
  dockerHub: [/dckr_[po]at_/, URL_SAFE, 24],
  sendGrid: [/SG\.(?=[\w-]{16,32}\.)/, DOTTED, 50],
  twilio: [/SK(?=[\da-f]{32})/, HEX, 32],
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
  onePassword: [/ops_eyJ/, /[\w+/-]*={0,2}/y, 100],
  age: [/AGE-SECRET-KEY-1/, ALPHANUMERIC, 58],
};
const FORMAT_LIST = Object.values(FORMATS).map(([prefix, body, length]) => ({
  prefix: new RegExp(prefix, 'y'),
  body,
  length,
}));

export const API_TOKEN: Detector = {
  pattern: new RegExp(FORMAT_LIST.map(({ prefix }) => prefix.source).join('|'), 'g'),
  read(text, { 0: matched, index }, report) {
    if (!startsWord(text, index)) return undefined;
    const { body, length } = FORMAT_LIST.find(({ prefix }) => endOf(prefix, text, index) > index)!;
    const start = index + matched.length;
    // Only the start is judged, so that a prefix repeated many times isn't read to the end each time.
    const head = text.slice(start, start + 512);
    const headEnd = endOf(body, head, 0);
    if (headEnd < length || !looksIssued(head.slice(0, headEnd))) return undefined;
    const end = endOf(body, text, start);
    // A webhook's host stays, to show where a call goes.
    report(matched.includes('/') ? start : index, end);
    return end;
  },
};

/** A name in code, such as `hf_model_name`, has neither a capital nor a digit. */
function looksIssued(body: string): boolean {
  return /[A-Z\d]/.test(body) && !isPlaceholder(body);
}
