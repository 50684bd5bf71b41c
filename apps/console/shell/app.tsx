import { QueryClientProvider } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { BrowserRouter } from 'react-router';
import { queryClient, session } from '../data/session';
import { Layout } from './layout';
import { SignIn } from './sign-in';

export function App(): ReactNode {
  const { info } = session.use();
  return (
    <QueryClientProvider client={queryClient}>
      <BrowserRouter>{info ? <Layout info={info} /> : <SignIn />}</BrowserRouter>
    </QueryClientProvider>
  );
}
