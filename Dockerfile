FROM python:3.11-slim AS build
RUN python -m venv /opt/betimes
WORKDIR /source
COPY . .
RUN /opt/betimes/bin/pip install --no-cache-dir --constraint constraints.txt '.[dask,postgres]'

FROM python:3.11-slim
# pyosmium's wheel links to this, and the slim image lacks it.
RUN apt-get update && apt-get install --yes --no-install-recommends libexpat1 && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --create-home betimes && install --directory --owner betimes /data
COPY --from=build /opt/betimes /opt/betimes
ENV PATH=/opt/betimes/bin:$PATH BETIMES_DATA_DIR=/data
USER 10001
WORKDIR /home/betimes
# Compiles the search into the user's cache. A container on another kind of processor compiles it again.
RUN python -c "import app.jobs.warm"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
# Refuses to start without BETIMES_API_KEY.
CMD ["betimes", "serve", "--host", "0.0.0.0"]
