import { endOf, startsWord, type Detector, type Report } from '../detector.js';
import { isPlaceholder } from './values.js';

const ALPHANUMERIC = /[A-Za-z\d]*/y;
const URL_SAFE = /[\w-]*/y;
const BASE64 = /[A-Za-z\d+/]*={0,2}/y;
const HEX = /[\da-f]*/y;
/** Parts with dots between them. A full stop after the token is no part of it. */
const DOTTED = /[\w-]*(?:\.[\w-]+){0,6}/y;

/** A token's prefixes, the characters after one, and the fewest of them. */
type Format = [prefixes: string, body: RegExp, length: number];

const FORMATS: Record<string, Format> = {
  mcpPdp: ['pdp_', /(?=[\w-]{0,42}[A-Z])[\w-]*/y, 43],
  aws: ['AKIA ASIA ABIA', /[A-Z\d]{16}(?![A-Za-z\d])/y, 16],
  awsBedrock: ['ABSK', BASE64, 100],
  gitHub: ['ghp_ gho_ ghu_ ghs_ ghr_', /\w*/y, 30],
  gitHubFineGrained: ['github_pat_', /\w*/y, 40],
  gitLab: ['glpat- glptt- glrt- gldt- glft- glcbt- glimt- gloas- glsoat- glagent-', DOTTED, 20],
  slack: ['xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-', URL_SAFE, 16],
  slackWebhook: ['slack.com/services/ slack.com/workflows/ slack.com/triggers/', /[A-Za-z\d/]*/y, 32],
  discordWebhook: ['discord.com/api/webhooks/ discordapp.com/api/webhooks/', /\d{17,20}\/[\w-]*/y, 78],
  stripe: ['sk_live_ sk_test_ rk_live_ rk_test_', ALPHANUMERIC, 16],
  webhookSigning: ['whsec_', BASE64, 24],
  google: ['AIza', URL_SAFE, 35],
  googleOAuth: ['GOCSPX- ya29.', DOTTED, 24],
  openAiAndAnthropic: ['sk-proj- sk-svcacct- sk-admin- sk-ant- sk-or-', URL_SAFE, 32],
  openAiLegacy: ['sk-', ALPHANUMERIC, 32],
  groqAndOthers: ['gsk_ xai- pplx- r8_', ALPHANUMERIC, 37],
  huggingFace: ['hf_', ALPHANUMERIC, 30],
  npm: ['npm_', ALPHANUMERIC, 36],
  pyPi: ['pypi-', /AgE[\w-]*/y, 50],
  rubyGems: ['rubygems_', HEX, 48],
  dockerHub: ['dckr_pat_ dckr_oat_', URL_SAFE, 24],
  sendGrid: ['SG.', /[\w-]{16,32}\.[\w-]*/y, 50],
  twilio: ['SK', HEX, 32],
  shopify: ['shpat_ shpca_ shppa_ shpss_', ALPHANUMERIC, 32],
  square: ['sq0atp- sq0csp-', URL_SAFE, 22],
  digitalOcean: ['doo_v1_ dop_v1_ dor_v1_', HEX, 64],
  databricks: ['dapi', HEX, 32],
  vault: ['hvs. hvb. hvr.', URL_SAFE, 24],
  atlassian: ['ATATT3', /[\w=-]*/y, 100],
  linear: ['lin_api_', ALPHANUMERIC, 40],
  notion: ['ntn_', ALPHANUMERIC, 40],
  postman: ['PMAK-', URL_SAFE, 59],
  grafana: ['glsa_ glc_', /[\w+/]*={0,2}/y, 32],
  sentry: ['sntrys_ sntryu_', /[\w+/=]*/y, 60],
  supabase: ['sbp_ sb_secret_', URL_SAFE, 30],
  tailscale: ['tskey-', URL_SAFE, 24],
  onePassword: ['ops_', /eyJ[\w+/-]*={0,2}/y, 100],
  age: ['AGE-SECRET-KEY-1', ALPHANUMERIC, 58],
};
const FORMAT_OF = new Map(
  Object.values(FORMATS).flatMap((format) => format[0].split(' ').map((prefix) => [prefix, format])),
);
const PREFIXES = [...FORMAT_OF.keys()].sort((a, b) => b.length - a.length);

export const API_TOKEN: Detector = {
  keywords: PREFIXES,
  pattern: new RegExp(String.raw`(?:${PREFIXES.join('|').replaceAll('.', '\\.')})(?=[\w+/.=-]{16})`, 'y'),
  read,
};

function read(text: string, { 0: prefix, index: start }: RegExpExecArray, report: Report): number | undefined {
  if (!startsWord(text, start)) return undefined;
  const [, body, length] = FORMAT_OF.get(prefix)!;
  const bodyStart = start + prefix.length;
  // Only the start is judged, so that a prefix repeated many times isn't read to the end each time.
  const head = text.slice(bodyStart, bodyStart + length + 32);
  const headEnd = endOf(body, head, 0);
  if (headEnd < length || !looksIssued(head.slice(0, headEnd))) return undefined;
  const end = endOf(body, text, bodyStart);
  // A webhook's host stays, to show where a call goes.
  report(prefix.endsWith('/') ? bodyStart : start, end);
  return end;
}

/** A name in code, such as `hf_model_name`, has neither a capital nor a digit. */
function looksIssued(body: string): boolean {
  return /[A-Z\d]/.test(body) && !isPlaceholder(body);
}
