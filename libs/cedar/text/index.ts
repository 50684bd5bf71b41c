// What can be done with Cedar text without loading cedar-wasm or the engine, for commands that must start quickly.
export { placeInFile } from './positions.js';
export { cutStatements, type StatementText } from './statements.js';
export { codeTokensOf, tokensOf } from './tokens.js';
