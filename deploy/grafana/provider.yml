apiVersion: 1
providers:
  - name: refiner
    type: file
    options:
      path: /etc/grafana/dashboards
