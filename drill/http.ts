import { request, type Agent } from 'node:http';

interface Post {
  key: string;
  body: Buffer;
  agent?: Agent;
}

/**
 * A request that costs the sender little, so that a flood measures its target. The status is 0 if there was no whole
 * answer, and the text is only its start. With no agent it opens a new connection, as a health check does.
 */
export function send(url: string, post?: Post): Promise<{ status: number; text: string }> {
  const headers = post && {
    authorization: `Bearer ${post.key}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  return new Promise((resolve) => {
    request(url, { method: post ? 'POST' : 'GET', headers, agent: post?.agent ?? false }, (incoming) => {
      let text = '';
      incoming.on('data', (chunk: Buffer) => (text ||= chunk.toString('utf8', 0, 2000)));
      incoming.on('close', () => resolve({ status: incoming.complete ? incoming.statusCode! : 0, text }));
    })
      .on('error', () => resolve({ status: 0, text: '' }))
      .end(post?.body);
  });
}
