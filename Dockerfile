FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY bench bench
COPY crates crates
COPY migrations migrations
RUN cargo build --release --locked --package sluicegate \
    && install -D --strip target/release/sluicegate /out/usr/local/bin/sluicegate \
    && install -d -m 0700 -o 65532 -g 65532 /out/data

# glibc and root certificates, with no shell or package manager.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/ /
USER 65532:65532
ENV SLUICEGATE_LISTEN=0.0.0.0:8585 SLUICEGATE_DATA_DIR=/data SLUICEGATE_POLICY=/etc/sluicegate/policy.yaml
VOLUME /data
EXPOSE 8585
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["sluicegate", "ready"]
ENTRYPOINT ["sluicegate"]
CMD ["serve"]
