# Put BETIMES_API_KEY and POSTGRES_PASSWORD in .env, then: docker compose up --build --scale worker=4
name: betimes

x-betimes: &betimes
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  api:
    <<: *betimes
    environment:
      BETIMES_CORS_ORIGINS: ${BETIMES_CORS_ORIGINS:-}
      BETIMES_API_KEY: ${BETIMES_API_KEY:?set it in .env}
      BETIMES_API_KEYS: ${BETIMES_API_KEYS:-}
      BETIMES_RETENTION_DAYS: ${BETIMES_RETENTION_DAYS:-}
      BETIMES_DATABASE_URL: postgresql://betimes@database/betimes
      BETIMES_SCHEDULER: tcp://scheduler:8786
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}  # outside the URL, so any character may be in it
    ports: ["${BETIMES_PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [default, storage, cluster]
    stop_grace_period: 30s
    depends_on:
      database: {condition: service_healthy}
      scheduler: {condition: service_started}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: betimes
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [storage]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, betimes]
      interval: 2s
      retries: 30

  scheduler:
    <<: *betimes
    command: dask scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    networks: [cluster]
    healthcheck: {disable: true}

  worker:
    <<: *betimes
    command: >-
      dask worker tcp://scheduler:8786 --nworkers 1 --nthreads 1 --memory-limit 0
      --preload app.jobs.warm --no-dashboard --dashboard-address 127.0.0.1:0
    networks: [cluster]
    healthcheck: {disable: true}
    deploy: {replicas: 2}
    depends_on: [scheduler]

# Dask runs any code that it is sent, so nothing but the service may reach it.
networks:
  storage: {internal: true}
  cluster: {internal: true}

volumes:
  database:
