//! TLS to Postgres that trusts only the roots in `sslrootcert`.
//!
//! sqlx always trusts the system's roots as well, and takes neither a TLS configuration nor an open socket. So the
//! connection is made here, and sqlx reaches it through a loopback port that accepts one client: the one whose first
//! message holds a random ticket.

use std::{
    io::{self, ErrorKind},
    net::Ipv4Addr,
    path::Path,
    sync::Arc,
};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::TlsConnector;

use super::server::refusal;
use crate::{Result, keys::random};

/// The message that asks Postgres for TLS: its length, and the code 80877103.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];
/// Postgres's own limit.
const MAX_STARTUP_BYTES: u32 = 10_000;

pub(super) struct Tunnel {
    connector: TlsConnector,
    name: ServerName<'static>,
    address: (String, u16),
    /// Under `sslmode=prefer`, a server that offers no TLS is used without it.
    is_optional: bool,
}

impl Tunnel {
    /// `identity` is the paths of the client's certificate and key.
    pub fn new(
        options: &PgConnectOptions,
        hostaddr: Option<&str>,
        mode: PgSslMode,
        roots: &Path,
        identity: Option<(&str, &str)>,
    ) -> Result<Self> {
        #[expect(deprecated, reason = "it lacks post-quantum algorithms, but it is the provider that sqlx uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut verifier = Verifier {
            roots: RootCertStore::empty(),
            checks_name: matches!(mode, PgSslMode::VerifyFull),
            algorithms: provider.signature_verification_algorithms,
        };
        verifier.roots.add_parsable_certificates(certificates("sslrootcert", roots)?);
        let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.expect("ring has them").dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let config = match identity {
            None => config.with_no_client_auth(),
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|_| refusal("sslkey must be a PEM private key"))?;
                let config = config.with_client_auth_cert(certificates("sslcert", certificate.as_ref())?, key);
                config.map_err(|error| refusal(format!("sslcert, sslkey: {error}")))?
            }
        };
        let host = options.get_host().trim_matches(['[', ']']);
        Ok(Self {
            connector: Arc::new(config).into(),
            name: host.to_owned().try_into().map_err(|_| refusal("the host is not a name or an address"))?,
            address: (hostaddr.unwrap_or(host).to_owned(), options.get_port()),
            is_optional: matches!(mode, PgSslMode::Prefer),
        })
    }

    pub async fn connect(&self, options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
        let options = options.clone().ssl_mode(PgSslMode::Disable);
        let mut server = TcpStream::connect(&self.address).await?;
        server.set_nodelay(true)?;
        server.write_all(&SSL_REQUEST).await?;
        match server.read_u8().await? {
            b'S' => {}
            b'N' if self.is_optional => return options.connect().await,
            _ => return Err(sqlx::Error::Tls("the server does not offer TLS".into())),
        }
        let mut server = self.connector.connect(self.name.clone(), server).await?;

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (entrance, ticket) = (listener.local_addr()?, hex::encode(random::<16>()));
        let database = format!("{ticket}{}", options.get_database().unwrap_or(options.get_username()));
        let options = options.hostaddr(entrance.ip()).port(entrance.port()).database(&database);
        let admit = async move {
            let (mut client, _) = listener.accept().await?;
            client.set_nodelay(true)?;
            server.write_all(&startup_message(&mut client, ticket.as_bytes()).await?).await?;
            server.flush().await?;
            tokio::spawn(async move {
                // Whichever side ends first ends both, so that a server that has gone silent is let go.
                let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
                    (client.split(), tokio::io::split(server));
                tokio::select! {
                    _ = tokio::io::copy(&mut from_client, &mut to_server) => {}
                    _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
                }
            });
            Ok(())
        };
        Ok(tokio::try_join!(options.connect(), admit)?.0)
    }
}

/// Reads the client's first message, and returns it without the ticket.
async fn startup_message(client: &mut TcpStream, ticket: &[u8]) -> io::Result<Vec<u8>> {
    let length = client.read_u32().await?.clamp(4, MAX_STARTUP_BYTES);
    let mut body = vec![0; length as usize - 4];
    client.read_exact(&mut body).await?;
    let start = body.windows(ticket.len()).position(|window| window == ticket).ok_or(ErrorKind::PermissionDenied)?;
    body.drain(start..start + ticket.len());
    Ok([(length - ticket.len() as u32).to_be_bytes().as_slice(), &body].concat())
}

fn certificates(setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(refusal(format!("{setting} holds no PEM certificate"))),
        read => read.map_err(|error| refusal(format!("cannot read {setting}, {}: {error}", path.display()))),
    }
}

/// rustls's own checks, of which only `verify-full` includes the server's name.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        rustls::client::verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            algorithms,
        )?;
        if self.checks_name {
            rustls::client::verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
