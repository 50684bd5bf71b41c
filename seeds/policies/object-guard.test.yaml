entities:
  - { uid: 'person:ada', parents: ['role:9'] }
  - { uid: 'person:sam' }

cases:
  - name: an administrator may view another person
    request: { principal: ada, actionType: USER_MANAGEMENT, action: VIEW_USER, resource: sam }
    expect: { decision: ALLOW, policyIds: [user-management-seed-role9] }

  - name: anyone else may not
    request: { principal: sam, actionType: USER_MANAGEMENT, action: VIEW_USER, resource: ada }
    expect: { allowed: false }
