# After `make dist`, from the repository's root:
#   docker build --file packaging/Dockerfile --tag zarrjet .
FROM nvcr.io/nvidia/pytorch:25.06-py3

COPY packaging/install.sh dist/*.whl /opt/zarrjet/
# It ends in the smoke test, which uses the CPU where the build has no GPU.
RUN /opt/zarrjet/install.sh /opt/zarrjet/*.whl 12

CMD ["sh", "-c", "zarrjet doctor && zarrjet demo"]
