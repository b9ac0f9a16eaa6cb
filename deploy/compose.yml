# deploy/secrets deploy/.env, then: docker compose -f deploy/compose.yml up -d
# Every port is published on loopback only.
name: refiner

services:
  redis:
    image: redis:7.4
    entrypoint: [sh, -ec]
    command:
      - >-
        sh /etc/refiner/redis-users > /tmp/users.acl;
        exec docker-entrypoint.sh redis-server /etc/refiner/redis.conf
        --aclfile /tmp/users.acl --dir /data --bind 0.0.0.0 --maxmemory ${REDIS_MAXMEMORY:-4gb}
    environment:
      REDIS_SERVICE_PASSWORD: ${REDIS_SERVICE_PASSWORD:?run deploy/secrets deploy/.env}
      REDIS_PRODUCER_PASSWORD: ${REDIS_PRODUCER_PASSWORD:?run deploy/secrets deploy/.env}
    volumes:
      - ./redis/redis.conf:/etc/refiner/redis.conf:ro
      - ./redis/users:/etc/refiner/redis-users:ro
      - redis:/data
    ports: ["127.0.0.1:6379:6379"]
    restart: unless-stopped

  refiner:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      REFINER_REDIS_URL: redis://refiner:${REDIS_SERVICE_PASSWORD}@redis:6379
      REFINER_TOKEN: ${REFINER_TOKEN:?run deploy/secrets deploy/.env}
    volumes:
      - refiner:/data
    ports: ["127.0.0.1:8470:8470"]
    depends_on: [redis]
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [refiner_token]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/secrets deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/refiner.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/refiner.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/refiner.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

secrets:
  refiner_token:
    environment: REFINER_TOKEN

volumes:
  redis:
  refiner:
  prometheus:
  grafana:
