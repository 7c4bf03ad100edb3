# Scrapes a `sluice web` on this host. Copy what you need of it to your own Prometheus.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: sluice # alerts.yml goes by this name
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:6880"]
