# The file holds a token that can read nothing else: nucleus token create --person prometheus --role monitor
scrape_configs:
  - job_name: nucleus
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/nucleus-token
    static_configs:
      - targets: [nucleus.example.org]
