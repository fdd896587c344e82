//! The same against a real S3 server. It needs `weed`, from SeaweedFS, on the PATH, and passes without it unless
//! `LOGQUET_TEST_S3` is `required`.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::{Attribute, Attributes, ObjectStore};

use super::{COUNTS, Client, files_in};
use crate::sandbox::{Sandbox, example, klog};
use crate::sources::{Files, gzip};

const IDENTITIES: &str = r#"{"identities": [
    {"name": "owner", "credentials": [{"accessKey": "owner", "secretKey": "hush"}], "actions": ["Admin"]},
    {"name": "anonymous", "actions": ["Read:public", "List:public"]}
]}"#;

struct Seaweed {
    process: Child,
    url: String,
    _home: Sandbox,
}

impl Seaweed {
    fn start() -> Option<Seaweed> {
        let home = Sandbox::new();
        home.write("identities.json", IDENTITIES);
        let mut command = home.program("weed");
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-s3", "-s3.config=identities.json", "-s3.port.iceberg=0"]);
        command.args(["-volume.max=40", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"]);
        command.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        for (server, ports) in ["s3", "master", "volume", "filer"].iter().zip(ports.chunks(2)) {
            command.args([format!("-{server}.port={}", ports[0]), format!("-{server}.port.grpc={}", ports[1])]);
        }
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
        let mut seaweed = Seaweed { process, url: format!("http://127.0.0.1:{}", ports[0]), _home: home };
        for _ in 0..1_200 {
            assert_eq!(seaweed.process.try_wait().unwrap(), None, "weed has ended");
            if TcpStream::connect(("127.0.0.1", ports[0])).is_ok() {
                return Some(seaweed);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("weed does not listen");
    }

    /// The first upload makes the bucket. Files that are gzip under a plain name get that content encoding, as in Prow.
    fn upload(&self, bucket: &str, files: Files) {
        let builder = AmazonS3Builder::new().with_endpoint(&self.url).with_allow_http(true).with_bucket_name(bucket);
        let store = builder.with_access_key_id("owner").with_secret_access_key("hush").build().unwrap();
        let put = async |(name, bytes): (String, Vec<u8>)| {
            let is_encoded = bytes.starts_with(&[0x1F, 0x8B]) && !name.ends_with(".gz");
            let attributes: Attributes =
                is_encoded.then_some((Attribute::ContentEncoding, "gzip")).into_iter().collect();
            store.put_opts(&object_store::path::Path::parse(name).unwrap(), bytes.into(), attributes.into()).await
        };
        let mut files = files.into_iter();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            put(files.next().unwrap()).await.unwrap();
            futures::stream::iter(files).map(put).buffer_unordered(8).try_collect::<Vec<_>>().await.unwrap();
        });
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn logs_and_a_store_in_a_real_s3_server() {
    let Some(server) = Seaweed::start() else {
        assert_ne!(std::env::var("LOGQUET_TEST_S3").as_deref(), Ok("required"), "there is no weed on the PATH");
        return;
    };
    let keys = |secret| [("AWS_ACCESS_KEY_ID", "owner"), ("AWS_SECRET_ACCESS_KEY", secret)];
    let (owner, stranger) = (Client::of(&server.url).with(&keys("hush")), Client::of(&server.url));
    let jobs = example("jobs");
    server.upload("private", files_in(Path::new(&jobs), "logs"));
    owner.run(&["ingest", "s3://private/logs"]).exits(0);
    server.upload("private", files_in(&owner.sandbox.path("logquet-data"), "store"));
    for sql in [COUNTS, "SELECT run, name, outcome FROM test_outcomes ORDER BY 1, 2, 3"] {
        let local = owner.rows(sql, &[&jobs]);
        assert!(!local.is_empty());
        assert_eq!(owner.rows(sql, &["--store", "s3://private/store"]), local);
    }

    // More than the thousand objects of one page.
    let mut many: Files = (0..1_010).map(|index| (format!("many/{index}.log"), klog(1, "m").into())).collect();
    many.push(("many/odd +%é.log".into(), gzip(klog(90, "m"))));
    server.upload("public", many);
    assert_eq!(
        stranger.rows("SELECT count(DISTINCT source), count(*) FROM events", &["s3://public/many"]),
        ["1011,1100"]
    );

    stranger.run(&["ingest", "s3://private/logs"]).exits(1).says("s3://private/logs: access was refused");
    let impostor = Client::of(&server.url).with(&keys("wrong"));
    impostor.run(&["ingest", "s3://private/logs"]).exits(1).says("SignatureDoesNotMatch");
    owner.run(&["ingest", "s3://absent/logs"]).exits(1).says("s3://absent/logs: there is no such bucket");
    owner.run(&["ingest", "s3://private/nothing"]).exits(1).says("no objects");
}
