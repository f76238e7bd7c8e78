use std::collections::BTreeMap;

use crate::Str;

oneof! {
    /// A way to authenticate.
    pub enum SecurityScheme {
        /// A key in a header, a query parameter or a cookie.
        ApiKeySecurityScheme(ApiKeySecurityScheme),
        /// The `Authorization` header.
        HttpAuthSecurityScheme(HttpAuthSecurityScheme),
        /// OAuth 2.0.
        Oauth2SecurityScheme(Box<OAuth2SecurityScheme>),
        /// OpenID Connect.
        OpenIdConnectSecurityScheme(OpenIdConnectSecurityScheme),
        /// A client certificate.
        MtlsSecurityScheme(MutualTlsSecurityScheme),
    }
}

impl SecurityScheme {
    /// A bearer token.
    pub fn bearer() -> Self {
        Self::HttpAuthSecurityScheme(HttpAuthSecurityScheme { scheme: "Bearer".into(), ..Default::default() })
    }
}

object! {
    /// Schemes that are needed together.
    pub struct SecurityRequirement {} optional {
        /// The scopes that each scheme needs, by the scheme's name.
        schemes: BTreeMap<Str, StringList>,
    }

    /// A list, where Protocol Buffers needs a message.
    pub struct StringList {} optional {
        /// The strings.
        list: Vec<Str>,
    }

    /// A key in a header, a query parameter or a cookie.
    pub struct ApiKeySecurityScheme {
        /// `header`, `query` or `cookie`.
        location: Str,
        /// The name of the header, parameter or cookie.
        name: Str,
    } optional {
        /// A description for people.
        description: Str,
    }

    /// The `Authorization` header.
    pub struct HttpAuthSecurityScheme {
        /// Such as `Bearer`.
        scheme: Str,
    } optional {
        /// A description for people.
        description: Str,
        /// Such as `JWT`.
        bearer_format: Str,
    }

    /// OAuth 2.0.
    pub struct OAuth2SecurityScheme {
        /// How to get a token.
        flows: OAuthFlows,
    } optional {
        /// A description for people.
        description: Str,
        /// The authorization server's metadata (RFC 8414).
        oauth2_metadata_url: Str,
    }

    /// OpenID Connect.
    pub struct OpenIdConnectSecurityScheme {
        /// The provider's discovery document.
        open_id_connect_url: Str,
    } optional {
        /// A description for people.
        description: Str,
    }

    /// A client certificate.
    pub struct MutualTlsSecurityScheme {} optional {
        /// A description for people.
        description: Str,
    }

    /// How to get an OAuth token. In 1.0 one flow is set; 0.3 allows several.
    pub struct OAuthFlows {} optional {
        /// The authorization code flow.
        authorization_code: Option<AuthorizationCodeOAuthFlow>,
        /// The client credentials flow.
        client_credentials: Option<TokenOAuthFlow>,
        /// The implicit flow, which is deprecated.
        implicit: Option<ImplicitOAuthFlow>,
        /// The password flow, which is deprecated.
        password: Option<TokenOAuthFlow>,
        /// The device code flow (RFC 8628).
        device_code: Option<DeviceCodeOAuthFlow>,
    }

    /// The authorization code flow.
    pub struct AuthorizationCodeOAuthFlow {
        /// Where the user authorizes.
        authorization_url: Str,
        /// Where tokens are issued.
        token_url: Str,
        /// Descriptions of the scopes, by name.
        scopes: BTreeMap<Str, Str>,
    } optional {
        /// Where tokens are refreshed.
        refresh_url: Str,
        /// Whether PKCE (RFC 7636) must be used.
        pkce_required: bool,
    }

    /// The client credentials flow or the password flow.
    pub struct TokenOAuthFlow {
        /// Where tokens are issued.
        token_url: Str,
        /// Descriptions of the scopes, by name.
        scopes: BTreeMap<Str, Str>,
    } optional {
        /// Where tokens are refreshed.
        refresh_url: Str,
    }

    /// The implicit flow.
    pub struct ImplicitOAuthFlow {
        /// Where the user authorizes.
        authorization_url: Str,
        /// Descriptions of the scopes, by name.
        scopes: BTreeMap<Str, Str>,
    } optional {
        /// Where tokens are refreshed.
        refresh_url: Str,
    }

    /// The device code flow.
    pub struct DeviceCodeOAuthFlow {
        /// Where the device asks for a code.
        device_authorization_url: Str,
        /// Where tokens are issued.
        token_url: Str,
        /// Descriptions of the scopes, by name.
        scopes: BTreeMap<Str, Str>,
    } optional {
        /// Where tokens are refreshed.
        refresh_url: Str,
    }
}
