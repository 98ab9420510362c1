# The file holds an operator's token, and only Prometheus may read it.
scrape_configs:
  - job_name: nucleus
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/nucleus-token
    static_configs:
      - targets: [nucleus.example.org]
