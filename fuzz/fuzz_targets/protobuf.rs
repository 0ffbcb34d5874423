//! Protobuf, as the request and as the answer of GKE's gRPC methods.

#![no_main]

libfuzzer_sys::fuzz_target!(|message: &[u8]| {
    let framed = noopgate::codec::protobuf::frame(message);
    let named =
        noopgate::codec::protobuf::frame(b"\x32\x2dprojects/p/locations/l/clusters/c/nodePools/n");
    for (method, request) in
        [("UpdateNodePool", &framed), ("UpdateCluster", &framed), ("GetNodePool", &named)]
    {
        let head = format!(
            "POST https://container.googleapis.com/google.container.v1.ClusterManager/{method}\ncontent-type: application/grpc"
        );
        noopgate_fuzz::exchange(&head, request, &framed);
    }
});
