export { conditionKey, readsRemembered } from '../partial-evaluation/policy-traits.js';
export { ReplayedCall, type LoggedCall, type LoggedResult } from '../partial-evaluation/redecide.js';
export { changeBetween, commonVerdict, losesObligation } from './call-change.js';
export { CallReplayer } from './call-replayer.js';
export { PersonProfiles } from './person-profiles.js';
export { PolicyChange, type CallShape, type Pair } from './policy-change.js';
export type { LoggedHold } from './replay-state.js';
export { sharesOf, shareStepsOf, type ShareStep } from './share-steps.js';
export { toolChangesOf, toolsInScope } from './tool-access.js';
