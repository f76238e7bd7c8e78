//! Signing and verifying cards: a detached JWS over the card's canonical JSON (§8.4, RFC 7515, RFC 8785).
//!
//! The specification keeps a required field that is empty in what is signed. The official SDKs drop everything that is
//! empty, even a security requirement with no scopes. Where the two differ, a card gets a signature over each, and
//! either one verifies.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::{
    Algorithm, DecodingKey, EncodingKey, crypto,
    jwk::{Jwk, JwkSet, ThumbprintHash},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::v1::{AgentCard, AgentCardSignature};

/// Why a key cannot be used, or a card is not trusted.
#[derive(Debug)]
pub struct SigningError(String);

impl std::fmt::Display for SigningError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SigningError {}

#[derive(Serialize, Deserialize)]
struct Header {
    alg: Algorithm,
    #[serde(default)]
    typ: String,
    kid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    jku: Option<String>,
}

/// A private key that signs cards.
#[derive(Clone)]
pub struct CardSigner {
    key: EncodingKey,
    algorithm: Algorithm,
    public: Jwk,
}

impl CardSigner {
    /// Reads a P-256, P-384, Ed25519 or RSA key in PKCS #8 PEM. Its id is its thumbprint (RFC 7638).
    pub fn from_pem(pem: &[u8]) -> Result<Self, SigningError> {
        let kinds = [
            (EncodingKey::from_ec_pem(pem), Algorithm::ES256),
            (EncodingKey::from_ec_pem(pem), Algorithm::ES384),
            (EncodingKey::from_ed_pem(pem), Algorithm::EdDSA),
            (EncodingKey::from_rsa_pem(pem), Algorithm::RS256),
        ];
        let usable = kinds.into_iter().find_map(|(key, algorithm)| {
            let key = key.ok().filter(|key| crypto::sign(b"", key, algorithm).is_ok())?;
            let mut public = Jwk::from_encoding_key(&key, algorithm).ok()?;
            public.common.key_id = Some(public.thumbprint(ThumbprintHash::SHA256).ok()?);
            Some(Self { key, algorithm, public })
        });
        usable.ok_or_else(|| SigningError("expected a private P-256, P-384, Ed25519 or RSA key in PKCS #8 PEM".into()))
    }

    /// The key's id.
    pub fn key_id(&self) -> &str {
        self.public.common.key_id.as_deref().unwrap_or_default()
    }

    /// The public key, as a JSON Web Key Set.
    pub fn jwks(&self) -> String {
        json!({"keys": [self.public]}).to_string()
    }

    /// Adds this key's signatures. `jwks_url` says where [`jwks`](Self::jwks) is served.
    pub fn sign(&self, card: &mut AgentCard, jwks_url: Option<&str>) {
        let (kid, jku) = (self.key_id().to_owned(), jwks_url.map(str::to_owned));
        let header = Header { alg: self.algorithm, typ: "JOSE".into(), kid, jku };
        let protected = URL_SAFE_NO_PAD.encode(crate::json::to_vec(&header));
        for payload in payloads(card) {
            let signature = crypto::sign(format!("{protected}.{payload}").as_bytes(), &self.key, self.algorithm);
            let signature = signature.expect("the key has signed before").into();
            card.signatures.push(AgentCardSignature { protected: protected.as_str().into(), signature, header: None });
        }
    }
}

impl std::fmt::Debug for CardSigner {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("CardSigner").field("key_id", &self.key_id()).finish_non_exhaustive()
    }
}

/// The public keys whose signatures are trusted. A card's own `jku` is never followed: whoever could forge the card
/// could name their own keys there.
#[derive(Clone, Debug)]
pub struct TrustedKeys(JwkSet);

impl TrustedKeys {
    /// Reads a JSON Web Key Set.
    pub fn from_jwks(jwks: &str) -> Result<Self, SigningError> {
        serde_json::from_str(jwks).map(Self).map_err(|error| SigningError(format!("not a JSON Web Key Set: {error}")))
    }

    /// Checks that one of the keys has signed the card as it is.
    pub fn verify(&self, card: &AgentCard) -> Result<(), SigningError> {
        let payloads = payloads(card);
        let holds = |AgentCardSignature { protected, signature, .. }: &AgentCardSignature| {
            let header: Header = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(&**protected).ok()?).ok()?;
            let key = DecodingKey::from_jwk(self.0.find(&header.kid)?).ok()?;
            // Otherwise a forger could name HMAC, and use the public key as its secret.
            let signed = |payload: &String| {
                key.family().algorithms().contains(&header.alg)
                    && crypto::verify(signature, format!("{protected}.{payload}").as_bytes(), &key, header.alg)
                        .unwrap_or(false)
            };
            payloads.iter().any(signed).then_some(())
        };
        let why = if card.signatures.is_empty() { "is not signed" } else { "has no valid signature by a trusted key" };
        card.signatures.iter().find_map(holds).ok_or_else(|| SigningError(format!("the card {why}")))
    }
}

/// What may be signed, in base64url: the SDKs' form, then the specification's if it differs.
fn payloads(card: &AgentCard) -> Vec<String> {
    let whole = serde_json::to_value(AgentCard { signatures: Vec::new(), ..card.clone() }).unwrap_or_default();
    let encode = |form| URL_SAFE_NO_PAD.encode(serde_json_canonicalizer::to_vec(&form).unwrap_or_default());
    let mut payloads = vec![encode(without_empties(whole.clone()).unwrap_or_default()), encode(whole)];
    payloads.dedup();
    payloads
}

fn without_empties(value: Value) -> Option<Value> {
    let kept = match value {
        Value::Array(items) => items.into_iter().filter_map(without_empties).collect(),
        Value::Object(fields) => {
            fields.into_iter().filter_map(|(key, value)| Some((key, without_empties(value)?))).collect()
        }
        other => other,
    };
    Some(kept).filter(|kept| ![Value::Null, json!(""), json!([]), json!({})].contains(kept))
}
