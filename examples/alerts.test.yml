rule_files: [alerts.yml]
tests:
  - name: a node that is a moment behind a busy store is not reported, and one that is stuck is
    interval: 30s
    input_series:
      - { series: 'mcp_pdp_revision{job="mcp-pdp",instance="first"}', values: 10+10x20 }
      - { series: 'mcp_pdp_revision{job="mcp-pdp",instance="close"}', values: 9+10x20 }
      - { series: 'mcp_pdp_revision{job="mcp-pdp",instance="stuck"}', values: 10+0x20 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{ labels: '{alertname="PdpBehind",instance="stuck"}', value: 1 }]

  - name: a database outage is reported before the node stops deciding
    interval: 30s
    input_series:
      - { series: 'mcp_pdp_staleness_seconds{instance="a"}', values: 0+30x20 }
      - { series: 'mcp_pdp_spool_bytes{instance="a"}', values: 0+100x20 }
      - { series: 'mcp_pdp_spool_limit_bytes{instance="a"}', values: 1000+0x20 }
      - { series: 'mcp_pdp_spool_available{instance="a"}', values: 1+0x9 0+0x10 }
      - { series: 'mcp_pdp_spool_load_failures_total{instance="a"}', values: 0+60x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="PdpGoingStale"}', value: 1 }
          - { labels: '{alertname="PdpSpoolFilling"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname=~"PdpSpoolRefusing|PdpLogNotLoading"})
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="PdpSpoolRefusing"}', value: 1 }
          - { labels: '{alertname="PdpLogNotLoading"}', value: 1 }

  - name: a request that nobody answers is reported once, however many nodes see it
    interval: 1m
    input_series:
      - { series: 'mcp_pdp_approval_oldest_seconds{job="slow",instance="a"}', values: 0+60x14 }
      - { series: 'mcp_pdp_approval_oldest_seconds{job="slow",instance="b"}', values: 0+60x14 }
      - { series: 'mcp_pdp_approval_oldest_seconds{job="prompt",instance="c"}', values: 0+60x6 0+60x7 }
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="PdpApprovalsWaiting",job="slow"}', value: 1 }]

  - name: a webhook that keeps failing is reported, and one that failed once is not
    interval: 1m
    input_series:
      - { series: 'mcp_pdp_approval_webhook_failures_total{job="down",instance="a"}', values: 0 6 7 8 8 9x4 10x4 11 }
      - { series: 'mcp_pdp_approval_webhook_failures_total{job="once",instance="b"}', values: 0 1x14 }
    promql_expr_test:
      - expr: count by (alertname, job) (max_over_time(ALERTS{alertstate="firing"}[12m]))
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="PdpApprovalWebhookFailing",job="down"}', value: 1 }]
