//! EC2's list of instances, which is XML.

pub const HOST: &str = "ec2.eu-central-1.amazonaws.com";
pub const DESCRIBE: &str = "Action=DescribeInstances&Version=2016-11-15";
pub const AUTHORIZATION: &str = "AWS4-HMAC-SHA256 \
    Credential=AKIARTX3GSDSQAAAAAAA/20270101/eu-central-1/ec2/aws4_request, \
    SignedHeaders=host, Signature=0";

/// One instance has this revision.
pub fn instances(bytes: usize, revision: u64) -> String {
    let reservation = include_str!("reservation.xml");
    let count = bytes / reservation.len();
    let reservations = (0..count).map(|n| {
        let revision = if n == count / 2 { revision } else { 0 };
        reservation
            .replace("@ID@", &format!("{n:04x}"))
            .replace("@REVISION@", &revision.to_string())
    });
    format!(
        "<DescribeInstancesResponse><requestId>{revision}</requestId>\
         <reservationSet>{}</reservationSet></DescribeInstancesResponse>",
        String::from_iter(reservations)
    )
}
