import { AxeBuilder } from '@axe-core/playwright';
import { expect, test } from 'vitest';
import { APPROVAL_MESSAGE, askApproval, requireApprovals } from '#support/approvals';
import { settled } from '#support/browser';
import { ADMIN_KEY } from '#support/service';
import { activeAgent, agent, person, useService } from '../store/fixtures.js';
import { button, field, link, region, textOf, useBrowser } from './harness.js';

const pdp = useService();
const open = useBrowser();

test('an approver gets a key, follows the link on a phone, and answers', async () => {
  await pdp.client.putEntities([{ uid: person('sam') }, activeAgent('report-bot')]);
  await requireApprovals(pdp.client, { delete_records: 'by=sponsor' });
  const args = {
    path: `/srv/${'archive/'.repeat(12)}\u202Etxt.exe`,
    env: `DB_PASSWORD=${['kq7', 'Zp2x9Lm41vB'].join('')}`,
  };
  const first = await askApproval(pdp.client, agent('report-bot'), 'delete_records', args);
  const linked = { arguments: { path: '/tmp/old.log' }, otherReadings: [{ path: '/srv/payroll.db' }] };
  const second = (
    await pdp.client.decide({ principal: agent('report-bot'), action: 'vault/delete_records', ...linked })
  ).approval!;

  const admin = await open(`${pdp.service.url}/keys`, ADMIN_KEY);
  await button(admin, 'New key').click();
  await field(admin, 'Name').fill('Sam');
  await field(admin, 'Role').selectOption('approver');
  await field(admin, 'Person').fill('sam');
  await button(admin, 'Create key').click();
  const key = await admin.getByRole('dialog').locator('pre').innerText();

  const page = await open(first.url, key, { viewport: { width: 390, height: 844 } });
  const check = async () => {
    await settled(page);
    expect((await new AxeBuilder({ page }).setLegacyMode().analyze()).violations).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  };
  await textOf(region(page, 'Call')).toMatch(
    new RegExp(`${APPROVAL_MESSAGE}[^]+delete_records[^]+report-bot[^]+ left`),
  );
  await textOf(region(page, 'Arguments')).toMatch(/hidden from you[^]+\\u202etxt\.exe/);
  expect(await page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual(['Approvals']);
  await check();
  await field(page, 'Comment').fill('Ticket 4711');
  await button(page, 'Approve').click();
  await textOf(region(page, 'Answer')).toMatch(/Approved by\s+person:sam[^]+Ticket 4711/);

  await page.goto('/policies');
  await textOf(page.getByRole('table')).toContain('report-bot');
  await check();
  await link(page, 'vault/delete_records').click();
  await textOf(region(page, 'Arguments')).toMatch(/is a link[^]+old\.log[^]+Also read as[^]+payroll\.db/);
  await check();
  await button(page, 'Reject').click();
  await textOf(region(page, 'Answer')).toContain('Rejected by');
  expect(await pdp.client.getApprovalStatus(first.id)).toEqual({ status: 'approved' });
  expect(await pdp.client.getApprovalStatus(second.id)).toEqual({ status: 'rejected' });
});
