//! The certificate authority that signs for intercepted hosts.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose, NameConstraints,
    PKCS_ECDSA_P256_SHA256,
};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{RootCertStore, ServerConfig};
use time::{Duration, OffsetDateTime};
use x509_parser::prelude::{GeneralName, X509Certificate};

use super::{HTTP1, HTTP2, OUTBOUND, pem, server_config};

const ROOT_LIFE: Duration = Duration::days(3650);
const LEAF_LIFE: Duration = Duration::hours(24);
/// How far behind a client's clock may be.
const SKEW: Duration = Duration::hours(1);

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// The signing certificate, then those above it.
    chain: Vec<CertificateDer<'static>>,
    expires: Timestamp,
}

impl Authority {
    pub fn generate(name: &str) -> anyhow::Result<Self> {
        Self::generate_for(name, &[])
    }

    /// A new root that can sign only for `domains` and the names under them, if any are given.
    pub fn generate_for(name: &str, domains: &[String]) -> anyhow::Result<Self> {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        // Roots overlap during a rotation, and some clients tell them apart by name alone.
        let serial = &blake3::hash(key.public_key_raw()).to_hex()[..8];
        let mut params = params(&[], &format!("{name} {serial}"), ROOT_LIFE)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        params.name_constraints = (!domains.is_empty()).then(|| NameConstraints {
            permitted_subtrees: domains.iter().cloned().map(GeneralSubtree::DnsName).collect(),
            excluded_subtrees: ["0.0.0.0/0", "::/0"]
                .iter()
                .filter_map(|everything| everything.parse().ok().map(GeneralSubtree::IpAddress))
                .collect(),
        });
        let certificate = params.self_signed(&key)?;
        Self::new(vec![certificate.into()], key)
    }

    /// Reads a root or an intermediate, which may be followed by the certificates above it.
    pub fn load(cert: &Path, key: &Path) -> anyhow::Result<Self> {
        let chain = pem::read_certificates(cert)?;
        let key = KeyPair::try_from(&pem::read_key(key)?)
            .with_context(|| format!("cannot sign with the key in {}", key.display()))?;
        Self::new(chain, key).with_context(|| format!("cannot use {} as the CA", cert.display()))
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: KeyPair) -> anyhow::Result<Self> {
        let parsed = chain.iter().map(parse).collect::<anyhow::Result<Vec<_>>>()?;
        let own = parsed.first().context("there is no certificate")?;
        ensure!(own.is_ca(), "its first certificate is not a CA's");
        ensure!(
            own.key_usage()?.is_none_or(|usage| usage.value.key_cert_sign()),
            "its key usage does not allow it to sign certificates"
        );
        ensure!(
            *own.public_key().subject_public_key.data == *key.public_key_raw(),
            "the key does not belong to its first certificate"
        );
        let expires = parsed.iter().map(expiry).min().unwrap_or_default();
        ensure!(expires > Timestamp::now(), "it expired at {expires}");

        let issuer = Issuer::from_ca_cert_der(&chain[0], key)?;
        let trial = CertificateParams::default().signed_by(issuer.key(), &issuer)?;
        ensure!(
            parse(trial.der())?.issuer().as_raw() == own.subject().as_raw(),
            "its subject repeats an attribute, such as OU or DC, which noopgate cannot reproduce"
        );
        Ok(Self { issuer, chain, expires })
    }

    /// When the first certificate of the chain expires.
    pub fn expires(&self) -> Timestamp {
        self.expires
    }

    pub fn is_expired(&self) -> bool {
        self.expires <= Timestamp::now()
    }

    /// What clients must trust: the top of the chain.
    pub fn root(&self) -> &CertificateDer<'static> {
        &self.chain[self.chain.len() - 1]
    }

    pub fn certificate_pem(&self) -> String {
        pem::encode([self.root()])
    }

    /// The chain and the private key.
    pub fn secret_pem(&self) -> String {
        pem::encode(&self.chain) + &self.issuer.key().serialize_pem()
    }

    /// A server of HTTP/2 and HTTP/1.1 with a new key and a leaf for `hosts`.
    pub fn server_config(&self, hosts: &[&str]) -> anyhow::Result<Arc<ServerConfig>> {
        // A common name holds at most 64 characters, and clients read only the alternative names.
        let name = hosts.first().filter(|host| host.len() <= 64).unwrap_or(&"noopgate leaf");
        let mut params = params(hosts, name, LEAF_LIFE)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let leaf = CertificateDer::from(params.signed_by(&key, &self.issuer)?);
        self.verify(&leaf).context("clients would reject the leaf")?;

        let is_root = |certificate: &&CertificateDer<'_>| {
            parse(certificate).is_ok_and(|parsed| parsed.subject() == parsed.issuer())
        };
        let intermediates = self.chain.iter().filter(|certificate| !is_root(certificate));
        let chain = std::iter::once(leaf).chain(intermediates.cloned()).collect();
        Ok(server_config(chain, key.into(), &[HTTP2, HTTP1])?)
    }

    /// Judges a leaf as a client will, which applies the name constraints of the whole chain.
    fn verify(&self, leaf: &CertificateDer<'_>) -> anyhow::Result<()> {
        ensure!(!self.is_expired(), "the CA expired at {}", self.expires);
        let mut roots = RootCertStore::empty();
        roots.add(self.root().clone())?;
        Ok(verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(leaf)?,
            &roots,
            &self.chain[..self.chain.len() - 1],
            UnixTime::now(),
            OUTBOUND.signature_verification_algorithms.all,
        )?)
    }
}

fn params(hosts: &[&str], name: &str, life: Duration) -> anyhow::Result<CertificateParams> {
    let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    let now = OffsetDateTime::now_utc();
    (params.not_before, params.not_after) = (now - SKEW, now + life);
    Ok(params)
}

fn parse<'a>(certificate: &'a CertificateDer<'_>) -> anyhow::Result<X509Certificate<'a>> {
    Ok(x509_parser::parse_x509_certificate(certificate).context("a certificate is damaged")?.1)
}

fn expiry(certificate: &X509Certificate<'_>) -> Timestamp {
    Timestamp::from_second(certificate.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX)
}

/// What `noopgate ca` shows of a CA's certificate.
#[derive(serde::Serialize)]
pub struct Summary {
    pub subject: String,
    pub sha256: String,
    pub expires: Timestamp,
    /// The domains that it is limited to. None: it can sign for any.
    pub permits: Vec<String>,
}

impl Summary {
    pub fn of(certificate: &CertificateDer<'_>) -> anyhow::Result<Self> {
        let parsed = parse(certificate)?;
        let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, certificate);
        let permits = (parsed.name_constraints()?.into_iter())
            .flat_map(|constraints| constraints.value.permitted_subtrees.iter().flatten())
            .filter_map(|subtree| match subtree.base {
                GeneralName::DNSName(domain) => Some(domain.to_owned()),
                _ => None,
            });
        Ok(Self {
            subject: parsed.subject().to_string(),
            sha256: digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(),
            expires: expiry(&parsed),
            permits: permits.collect(),
        })
    }
}
