ARG BUILD_IMAGE=golang:1.26
ARG RUNTIME_IMAGE=gcr.io/distroless/static-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/gateway ./cmd/gateway \
    && mkdir /out/data

FROM ${RUNTIME_IMAGE}
COPY --from=build /out/gateway /usr/local/bin/gateway
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The gateway will not serve this address until GATEWAY_AUTH_ALLOW_ANONYMOUS=true says that is meant.
ENV GATEWAY_LISTEN=0.0.0.0:8080 GATEWAY_SPOOL_DIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/gateway"]
CMD ["serve"]
