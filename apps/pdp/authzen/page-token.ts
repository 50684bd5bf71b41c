import { SEARCH_LIMITS, checkRequestLimits, type AuthzenSearch, type JsonObject, type SearchKind } from '#contracts';
import { argumentDigest } from '#engine';
import { decodeCursor, encodeCursor } from '../http/paging.js';
import { malformed } from '../http/validation.js';

/** Where a search stands. It holds no authority: every result is decided anew. */
export interface Bookmark {
  /** Ties the token to its search. */
  digest: string;
  limit: number;
  /** The revision at which the search began. */
  revision: number;
  /** The first id of the page. */
  from: string;
}

export function encodeToken({ digest, limit, revision, from }: Bookmark): string {
  return encodeCursor([digest, limit, revision, from]);
}

export function bookmarkOf(kind: SearchKind, search: AuthzenSearch, revision: number): Bookmark {
  const { token, limit: asked } = search.page ?? {};
  const limit = asked ? Math.min(asked, SEARCH_LIMITS.largestPage) : undefined;
  const digest = digestOf(kind, search);
  if (!token) return { digest, limit: limit ?? SEARCH_LIMITS.defaultPage, revision, from: '' };
  const bookmark = decodeToken(token);
  if (bookmark.digest !== digest || bookmark.limit !== (limit ?? bookmark.limit)) {
    throw malformed('page.token belongs to another search: apart from the token, repeat the first request');
  }
  return bookmark;
}

function decodeToken(token: string): Bookmark {
  try {
    const [digest, limit, revision, from] = decodeCursor(token, ['', 0, 0, '']);
    if (limit >= 1 && limit <= SEARCH_LIMITS.largestPage) return { digest, limit, revision, from };
  } catch {
    // Refused below, in AuthZEN's terms.
  }
  throw malformed('page.token is not a next_token of this service');
}

function digestOf(kind: SearchKind, search: AuthzenSearch): string {
  const { subject, resource, context } = search;
  const parts = { kind, subject, resource, context, action: 'action' in search ? search.action : undefined };
  const json = parts as unknown as JsonObject;
  checkRequestLimits({ principal: { type: '', id: '' }, action: '', arguments: json });
  return argumentDigest(json).slice(0, 16);
}
