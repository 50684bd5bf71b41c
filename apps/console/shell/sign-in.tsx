import { useMutation } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';
import { session, signIn } from '../data/session';
import { Form, Input } from '../ui/fields';
import { Failure, Notice } from '../ui/states';
import logo from './logo.svg';

export function SignIn(): ReactNode {
  const current = session.use();
  const [key, setKey] = useState('');
  const attempt = useMutation({ mutationFn: signIn, gcTime: 0 });
  useEffect(() => {
    document.title = 'Sign in · mcp-pdp';
  }, []);
  return (
    <main className="sign-in">
      <Form className="card stack" onSubmit={() => attempt.mutate(key.trim())}>
        <img src={logo} alt="" width={40} height={40} />
        <div>
          <h1>Sign in to mcp-pdp</h1>
          <p className="lead">Policy decisions for MCP tool calls.</p>
        </div>
        {'notice' in current && current.notice && attempt.isIdle && <Notice tone="warn">{current.notice}</Notice>}
        <Input
          label="Key"
          hint="An admin, author, auditor or approver key. It stays in this tab until you close it."
          type="password"
          required
          autoFocus
          value={key}
          onChange={setKey}
        />
        <Failure error={attempt.error} />
        <button className="primary" aria-disabled={attempt.isPending}>
          Sign in
        </button>
        <small>
          The first admin key is <code>PDP_ADMIN_KEY</code>, or the one that the service printed on its first start.
        </small>
      </Form>
    </main>
  );
}
