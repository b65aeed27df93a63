# The lab with Grafana, Alertmanager and Jaeger. See docs/compose.md.
#
#   docker compose up --build --wait
#   docker compose exec lab failsoft links

name: failsoft

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 24

x-lab: &lab
  build: .
  init: true
  stop_grace_period: 30s
  ulimits:
    nofile: 65536
  ports:
    - 127.0.0.1:8000:8000
    - 127.0.0.1:8001:8001
  volumes:
    - lab:/data
  healthcheck:
    <<: *health
    test: [CMD, failsoft, traffic]

x-lab-environment: &lab-environment
  FAILSOFT_LINKS: >-
    Prometheus=http://127.0.0.1:9090
    Grafana=http://127.0.0.1:3000
    Alertmanager=http://127.0.0.1:9093
    Jaeger=http://127.0.0.1:16686

services:
  lab:
    <<: *lab
    # The empty name is the profile in force when none is asked for, so `postgres` replaces this.
    profiles: ["", sqlite]
    command: >-
      failsoft up --host 0.0.0.0 --allow-host lab --hide-token
      --class-url http://127.0.0.1:8001
      --prometheus http://prometheus:9090 --set tracing.endpoint=http://jaeger:4318
    environment: *lab-environment
    depends_on:
      prometheus: {condition: service_healthy}

  lab-postgres:
    <<: *lab
    profiles: [postgres]
    command: >-
      failsoft up --host 0.0.0.0 --allow-host lab --hide-token --replicas 2
      --class-url http://127.0.0.1:8001
      --prometheus http://prometheus:9090 --set tracing.endpoint=http://jaeger:4318
    environment:
      <<: *lab-environment
      FAILSOFT_DATABASE: postgresql://failsoft@postgres:5432/failsoft
    ports:
      - 127.0.0.1:8000:8000
      - 127.0.0.1:8001:8001
      - 127.0.0.1:8004:8004
    networks:
      default: {aliases: [lab]}
      database: {}
    depends_on:
      prometheus: {condition: service_healthy}
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17.6-alpine
    profiles: [postgres]
    environment:
      POSTGRES_USER: failsoft
      # No port is published, and only the lab shares its network.
      POSTGRES_HOST_AUTH_METHOD: trust
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # Over TCP, which the server that runs during first-time setup does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, failsoft]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2d
      - --enable-feature=exemplar-storage
      - --web.external-url=http://127.0.0.1:9090
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts/failsoft_alerts/generated/rules:/etc/prometheus/rules:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:9093
    ports:
      - 127.0.0.1:9093:9093
    volumes:
      - ./alerts/failsoft_alerts/generated/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    image: grafana/grafana:12.1.1
    environment:
      # No account and so no password. An editor can follow an exemplar to its trace. Grafana
      # warns that roles above Viewer are deprecated here, so check this when you upgrade.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/failsoft-overview.json
      GF_DASHBOARDS_MIN_REFRESH_INTERVAL: 1s
      # Nothing leaves the machine.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./dashboards/failsoft_dashboards/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./dashboards/failsoft_dashboards/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    # Its default keeps the latest 100,000 traces in memory.
    ports:
      - 127.0.0.1:16686:16686
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:16686/"]

networks:
  database:
    internal: true

volumes:
  lab:
  postgres:
  prometheus:
  alertmanager:
