mod acceptance;
mod blobs;
mod conversations;
mod sign_in;
mod turns;
mod uploads;
