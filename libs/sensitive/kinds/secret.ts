import type { Detector } from '../detector.js';
import { API_TOKEN } from '../secrets/api-token.js';
import { AUTHORIZATION } from '../secrets/authorization.js';
import { JWT } from '../secrets/jwt.js';
import { NAMED_VALUE } from '../secrets/named-value.js';
import { ENCODED_PRIVATE_KEY, PRIVATE_KEY } from '../secrets/private-key.js';
import { URL_PASSWORD } from '../secrets/url-password.js';

export const SECRET: Detector[] = [
  PRIVATE_KEY,
  ENCODED_PRIVATE_KEY,
  API_TOKEN,
  JWT,
  AUTHORIZATION,
  URL_PASSWORD,
  NAMED_VALUE,
];
