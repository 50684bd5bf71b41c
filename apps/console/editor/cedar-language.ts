import { HighlightStyle, StreamLanguage, syntaxHighlighting } from '@codemirror/language';
import { tags } from '@lezer/highlight';
import { KEYWORDS, VARIABLES } from './completion';

const language = StreamLanguage.define({
  name: 'cedar',
  languageData: { commentTokens: { line: '//' }, closeBrackets: { brackets: ['(', '[', '{'] } },
  startState: () => ({ inString: false }),
  token(stream, state) {
    if (state.inString || stream.eat('"')) {
      stream.match(/^(?:[^"\\]|\\.?)*/);
      state.inString = !stream.eat('"');
      return 'string';
    }
    if (stream.match(/^\/\/.*/)) return 'comment';
    if (stream.match(/^@\w*/)) return 'meta';
    if (stream.match(/^\d+/)) return 'number';
    if (stream.match(/^\.\w+/)) return 'propertyName';
    if (!stream.match(/^\w+/)) {
      stream.next();
      return null;
    }
    const word = stream.current();
    if (KEYWORDS.includes(word)) return 'keyword';
    if (VARIABLES.includes(word)) return 'atom';
    return /^[A-Z]/.test(word) ? 'typeName' : null;
  },
});

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--violet)', fontWeight: '600' },
  { tag: tags.atom, color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.meta], color: 'var(--warn)' },
  { tag: tags.typeName, color: 'var(--info)' },
  { tag: tags.comment, color: 'var(--muted)' },
]);

export const cedarLanguage = [language, syntaxHighlighting(colours)];
