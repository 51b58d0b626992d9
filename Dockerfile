# Any Debian-like image with Python 3.11 or later, and its venv module, will do.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
# Drivers besides those for DuckDB, SQLite and PostgreSQL, such as EXTRAS=snowflake,trino
ARG EXTRAS=""
COPY . /source
RUN python3 -m venv /opt/observer \
    && /opt/observer/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
        "/source${EXTRAS:+[$EXTRAS]}" \
    && /opt/observer/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
RUN useradd --uid 10001 --create-home --home-dir /observer --shell /usr/sbin/nologin observer \
    && chmod 755 /observer
COPY --from=build /opt/observer /opt/observer
ENV PATH=/opt/observer/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /observer
EXPOSE 9464
# For another port, set OBSERVER_LISTEN, with `listen: ${OBSERVER_LISTEN}` in the configuration.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python3", "-c", "\
import http.client, os, sys; \
port = int(os.environ.get('OBSERVER_LISTEN', '9464').split(':')[-1]); \
server = http.client.HTTPConnection('127.0.0.1', port); \
server.request('GET', '/healthz'); \
sys.exit(server.getresponse().status != 200)"]
ENTRYPOINT ["observer"]
CMD ["run"]
