use std::sync::Arc;

use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::BoxError;

pub(crate) fn acceptor(chain: &[u8], key: &[u8]) -> Result<TlsAcceptor, BoxError> {
    let chain =
        CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok().filter(|chain| !chain.is_empty());
    let chain = chain.ok_or("the certificate is not in PEM")?;
    // The parser's error may quote the key.
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the key is not an unencrypted private key in PEM")?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?;
    let mut config = config
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(|error| format!("the key does not suit the certificate: {error}"))?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
