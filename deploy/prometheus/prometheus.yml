global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: refiner
    authorization:
      credentials_file: /run/secrets/refiner_token
    static_configs:
      - targets: ["refiner:8470"]
