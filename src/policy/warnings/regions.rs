//! The forms of the clouds' regions. New regions appear, so a name is judged by its parts.

const AWS_AREAS: &str =
    "us eu ap sa ca me af il mx cn us-gov us-iso us-isob us-isof eu-isoe eusc-de";
const GCP_AREAS: &str = "us europe asia australia northamerica southamerica me africa";
const DIRECTIONS: &str = "east west central north south northeast northwest southeast southwest";

/// Every name that a region of the provider could have. Other providers' calls name no region.
pub fn possible(provider: &str) -> Vec<String> {
    let (areas, separator) = match provider {
        "aws" => (AWS_AREAS, "-"),
        "gcp" => (GCP_AREAS, ""),
        _ => return Vec::new(),
    };
    let mut names = Vec::new();
    for area in areas.split(' ') {
        for direction in DIRECTIONS.split(' ') {
            let last = if provider == "aws" { 9 } else { 20 };
            names.extend((1..=last).map(|number| format!("{area}-{direction}{separator}{number}")));
        }
    }
    if provider == "gcp" {
        names.extend(["global", "us", "eu", "europe", "asia", "-"].map(String::from));
        for area in ["nam", "eur", "asia"] {
            names.extend((1..=20).map(|number| format!("{area}{number}")));
        }
    }
    names
}
